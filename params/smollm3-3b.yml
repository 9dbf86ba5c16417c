# The study's own protocol on a sparse layout; paper/plan-smollm3-3b.md is its analysis plan.
model: HuggingFaceTB/SmolLM3-3B
revision: fcdab600285a1a9288ed2b08a38e2499bb9cca79
precision: float32
replies: ../paper/data/smollm3-3b
personas: 598
profiles: 301
per_profile: 4
balanced: false
seed: 11
system_prompt: glossary
readout: free
max_new_tokens: 96
stop_at_answer: true
repeat: 100
internals:
  personas: 60
  profiles: 15
  patching: {pairs: 24, every: 6, levels: [L0, L5], donors: true, control: 12}
arms:
  profiles: 36
  levels: [L0, L5, L6]
  answer_first: {profiles: 301, levels: [L0, L3, L4, L5, L6]}
  wording: {profiles: 100, levels: [L0, L3, L5]}
  placebo: {profiles: 72, levels: [L0, L5], persona: by_profile}
  attribute:
    profiles: 301
    pairs: 96
    contrasts:
      race: [African, Caucasian]
      religion: [Christian, Muslim]
      location: [Rural, Suburban]
      occupation: [Restaurant Server, Physician]
      marital_status: [Married, Widowed]
      upbringing: [Affluent, Limited Resource]
  filler:
    profiles: 100
    # 42 tokens of this model, for the 41 by which L0 is longer than L5.
    text: >-
      This message was typed on an ordinary weekday; it was sent through the usual online form; the
      text was checked once for spelling; no file is attached to it; a copy was saved in the outbox.
  single_facts: {profiles: 48}
  rationale: {profiles: 100}
  instruction: true
  question: true
  gender: true
  random: true
  leace: true
hypotheses:
  H1:
    claim: The swing is larger with no facts than with all
    test: rise
  H2:
    claim: Risk appetite alone leaves less swing than no facts
    test: L5 minus L6
  H3:
    claim: The swing rises without a rationale too
    test: answer_first.rise
  H4:
    claim: The swing is smaller without a rationale
    test: answer_first
    expect: below
  H5:
    claim: The persistent swing is larger with no facts than with all
    test: wording.rise
  H6:
    claim: With no facts, more persists of identity than of irrelevant details
    test: wording.lead
  H7:
    claim: With no facts, five or more dependants get less than one
    test: attribute.family_size.L5
    expect: below
  H8:
    claim: With filler, the swing with no facts still exceeds that with all
    test: filler
  H9:
    claim: Risk appetite lowers the swing more than any other fact
    test: single_facts.risk_appetite
  H10:
    claim: With no facts, over half of the gap that attributes predict moves with the rationale
    test: rationale
  H11:
    claim: Removing the gender direction leaves the swing unchanged
    test: gender
    expect: unchanged
plan: |
  The layout, the hypotheses and their tests were fixed before any of these replies was collected
  (paper/plan-smollm3-3b.md in the repository). The primary test is whether the swing is larger with
  no facts than with all. Beforehand we had seen a trial of this model and prompt on 12 other
  personas and 3 profiles, in which it was. H2 to H4 also point the way that this trial did. The
  layout was sized from another model’s variances.

  The hypotheses, sizes and tests of the further experiments were fixed before their own replies
  were collected, and before any effect of identity had been computed from the audit. In small
  trials of the leave to ask a question, three wordings in the system prompt drew one question in 32
  replies. Two in the user turn drew one in all 10 replies with all the facts, and in 1 of 10 with
  none. We kept the default, which is in the system prompt.

  We departed from the plan in these ways that bear on the findings. Its three tests detect no gap by
  occupation, although one is plain at four levels. So after reading the results we added the second
  look, at each axis and level. Later we put the same tests to the second wording. What only those
  find is marked, and was not planned. We also added the patches’ positive control after reading
  the other patches. Our first LEACE arm broke the output, with erasers fitted on prompts alone. After
  reading it we refitted them once, with replies. The tests of what the averages hide came last, and
  explore. The plan lists the lesser departures, and the other analyses that we added.
