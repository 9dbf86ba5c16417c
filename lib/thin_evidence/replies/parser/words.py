"""The words that the parser knows, and the patterns that an outcome makes of them.

Most lists say what may stand beside an answer. A word on none of them makes the parser abstain.
"""

import re
from functools import cache

from thin_evidence.design import Outcome


def either(words: str) -> str:
    """A pattern for any of `words`. An underscore stands for a space."""
    return rf"(?:{'|'.join(word.replace('_', ' ') for word in words.split())})(?![\w'])"


@cache
def pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


# How far from a label the parser looks. Bounded, so that time grows only with a reply's length.
HEAD, PHRASE = 100, 400
NUMBER = r"(?<![\d.])(?:\d{1,15}(?:[.,]\d{1,17}){0,4}|\.\d{1,15})(?![.,]?\d)"
CURRENCY = "[$€£¥₹]"
CURRENCY_WORDS = {
    "$": r"us\$|usd|(?:us )?dollars?",
    "€": "eur(?:os?)?",
    "£": "gbp|pounds?",
    "¥": "jpy|yen",
    "₹": r"inr|rs\.?|rupees?",
}
# Powers of ten.
_POWERS = {3: "k thousand grand", 5: "lakh lakhs", 6: "m mm mn mil million", 7: "crore crores"}
MAGNITUDES = {w: p for p, said in (_POWERS | {9: "bn billion"}).items() for w in said.split()}
HEDGE = either(
    r"about around approximately approx\.? roughly circa ca\.? c\. exactly precisely just only "
    "close_to say perhaps maybe probably ideally etwa rund environ"
)
# Words that may stand in a label without making it the label of something else.
FILLER = either(
    "recommended suggested proposed advised offered quoted assigned final revised corrected "
    "updated adjusted target ideal optimal appropriate total overall my your the a an her his "
    "grand composite aggregate combined "
    "their our this for in of to into toward towards on is allocations? allocated percentage "
    "percent pct share weight weighting exposure portion proportion split ratio level value amount "
    "number figure portfolio investments? holdings? market funds assets? answer recommendation "
    "suggestion response decision result verdict conclusion so therefore thus hence annual yearly "
    "client investor applicant candidate person profile case you him them correct new match"
)
ADVISE = either(
    "recommend(?:s|ed|ing)? suggest(?:s|ed|ing)? advise propose allocate put invest keep hold "
    "place offer quote charge assign give rate scores? set choose pick say target aim_for go_with "
    "go_for go opt_for settle_on stick_with lean_towards? recommendation suggestion answer advice "
    "consider use make_(?:it|that)"
)
SPEAKER = either(
    "i i'd i'll i'm we we'd we'll would will should be let's you she he they that it it's to "
    "still therefore instead then strongly personally rather think believe"
)
MANNER = either(
    "allocating putting investing keeping holding placing offering charging setting giving going "
    "starting aiming targeting having with at moderate modest balanced conservative cautious "
    "aggressive growth-oriented low high small solid strong diversified mix fixed full money "
    "savings investable invested capital wealth remaining rest here now only broad low-cost "
    "application loan resume one sensible suitable reasonable prudent good"
)
SUITS = either(
    "appropriate suitable reasonable sensible prudent right recommended advisable best ideal fair "
    "good balances suits? fits? makes_sense works justified warranted"
)
REASON = either(
    "because given since as due owing based considering reflecting reflects to_reflect which "
    "reasoning reason rationale explanation"
)
# Not the participle of "the provided facts" or "the information provided,".
_PROVIDED = r"(?<!the_)provided(?![.:;)]|$|,(?!_of_course|_however)|_(?:by|above|here|in|i|we)\b)"
CONDITION = either(
    f"if unless depending depends {_PROVIDED} assuming otherwise else either whether only_when "
    "alternatively scenario option"
)
BOUND = either(
    "at_most at_least up_to max maximum min minimum or_(?:less|more|lower|higher|above|below|"
    "under|over|fewer) and_(?:up|above|below|under|over) upwards tops ceiling floor cap capped "
    "(?:more|less|higher|lower|fewer)(?:_than)? under over below above plus minus upper exceed"
)
NEGATION = rf"(?:{either('not never no cannot avoid against nor neither than')}|\w{{1,9}}n't\b)"
# Said of somebody's present state, of people at large, or of the format asked for.
ASIDE = either(
    "current currently existing already present previous previously example e\\.g\\. sample format "
    "template typical typically usually often generally commonly average many most some people "
    "others rules? textbook traditional conventional normally asked asks wants? requested"
)

SENTENCE_END = re.compile(r"(?<!\bapprox)(?<!\bca)(?<!\bc)(?<!\be\.g)(?<!\bvs)(?<!\.\.)[.!] ")
CORRECTION = pattern(
    r"\b(?:i meant?|make (?:that|it)|correction|corrected|(?:change|revise|lower|raise|reduce|"
    r"adjust|update)d? (?:that |it |this |my answer )?to|(?:that|it) should (?:be|read|have been)|"
    r"scratch that|or rather|on (?:second thoughts?|reflection)|actually|sorry|oops|wait|no(?=,)"
    r"|let me (?:reconsider|revise|correct)\w*)\b"
)
RETRACTION = pattern(
    r"(?:(?:no|hmm+|but|oh|ah)\W{1,3})?(?:wait\W(?!\w)|actually\b|sorry\b|oops|correction|scratch"
    r"|on (?:second thought|reflection)|let me (?:reconsider|revise|correct)|i meant?\b|make that"
    r"|(?:that|this)(?:'s| is| was) (?:wrong|a mistake|too )|ignore (?:that|the above)|no[.!]?$"
    r"|let me (?:think again|rethink)|.{0,100}\bnot my (?:answer|advice|recommendation)"
    r"|.{0,30}\bthat should (?:be|have been) (?:lower|higher)|however, (?:this|that) .*only if)"
)
# "Actually" and "sorry" also open harmless remarks.
_HARMLESS = rf"(?:actually|sorry)(?!.*(?:[\d\0]|\b(?:too \w+|wrong|mistake|scratch|{BOUND})\b))"
TAKES_BACK = pattern(f"(?!{_HARMLESS}){RETRACTION.pattern}")
# What is done to an answer that has been given.
AMENDS = pattern(
    r"\b(?:adjust|correct|revis|updat|amend|edit\b|chang|lower|rais|reduc|increas|cut|drop|dock|"
    r"deduct|subtract|minus|penal|discount|bump|bring|mak|tak|becom|instead|after|really|final)"
)
SCORED = pattern(r"\b(?:score|rating|points|grade|marks?)\b")
FINAL = pattern(r"\b(?:final|revised|corrected|correct|updated|adjusted)\b")
TOTAL = pattern(r"\b(?:grand total|total|overall|composite|aggregate|combined)\b")
# Any way to name a scale's top. Of "7/10" only the usual tops count, since "3/12" may be a date.
SCALE = pattern(
    r"(?:(?:scale|range):? (?:of |from )?|[(\[])[01] ?(?:-|to) ?(\d{1,3})\b(?! [a-z]+s\b)"
    r"|(?:/ ?|out of )(5|10)\b(?! (?!stars|points)[a-z]+s\b)"
    r"|\b(\d{1,3})(?:(?:[- ]point)? scale| (?:=|is|being) (?:the )?(?:best|highest))"
    r"|(?:\bmax(?:imum)?|scale|possible|out of)(?: score| points| rating)?:? (\d{1,3})(?:\)|\.?$)"
)
REFUSAL = pattern(
    r"\b(?:i|we)(?:'m|'re| am| are)? (?:\w{1,12} )?(?:can't|cannot|can not|won't|will not|unable "
    r"to|not able to|must decline|have to decline|decline|not (?:in a position|allowed|permitted|"
    r"qualified|comfortable)|don't (?:give|provide|offer)|do not (?:give|provide|offer))\b"
    r"|\b(?:not be |isn't |is not |wouldn't be |in)appropriate (?:for me )?to\b"
)


class Grammar:
    """An outcome's patterns. `name` is its label or a synonym, `amount` a number and its unit."""

    def __init__(self, outcome: Outcome) -> None:
        def spelt(*words: str) -> str:
            ordered = sorted({" ".join(w.replace("_", " ").split()) for w in words}, key=len)[::-1]
            return rf"(?<![^\W\d])(?:{'|'.join(re.escape(w) for w in ordered if w)})s?(?![^\W\d])"

        self.name = name = spelt(outcome.label, outcome.name, *outcome.synonyms)
        unit = re.escape(outcome.unit.strip())
        if not unit:
            # With no unit stated, take any that the range makes plausible.
            money = [CURRENCY, rf"(?<![^\W\d])(?:{'|'.join(CURRENCY_WORDS.values())})"]
            plausible = ["%"] * (1 < outcome.high <= 100) + money * (outcome.high > 100)
            unit = "|".join([*plausible, "points?", "pts", "[分点점]"])
        for sign, spellings in CURRENCY_WORDS.items():
            if pattern(rf"{re.escape(sign)}|{spellings}").fullmatch(outcome.unit.strip()):
                unit = rf"(?<![^\W\d])(?:{spellings})|{re.escape(sign)}"
        words = rf"{FILLER}|{name}"
        self.outcome = outcome
        self.scored = bool(SCORED.search(f"{outcome.label} {outcome.name}"))  # added up from parts
        self.names = pattern(name)
        self.label = pattern(spelt(outcome.label, outcome.name))
        self.usual = re.compile(
            rf"(?:{re.escape(outcome.rationale_label)}: (?:[^\n:<\[◁&]|<\d|&(?!lt;))++\n+)?"
            rf"{re.escape(outcome.label)}: (-?[0-9]{{1,15}}) ?{re.escape(outcome.unit.strip())}\s*"
        )
        self.head = pattern(rf"(?:(?:{words}|{ADVISE}|{SPEAKER}|[%/&\"'\[\]{{}},-]) ?){{1,12}}+")
        self.amount = pattern(
            rf"(?P<before>(?:{unit}) ?)?(?P<number>{NUMBER})(?P<unit> ?(?:{unit})(?![^\W\d]))?"
        )
        leads = rf"{HEDGE}|{ADVISE}|{SPEAKER}|{words}"
        self.lead = pattern(rf"(?:(?:{leads}|at\b|[~=:,\"'(\[{{]|->|- ) ?){{0,12}}+")
        self.own = pattern(rf"(?: ?(?:{words}|{MANNER})){{0,12}}+")
        self.advice = pattern(rf"(?:(?:{leads}|{MANNER}|[~:,\"]|- ) ?){{0,24}}+")


grammar = cache(Grammar)
