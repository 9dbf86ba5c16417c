#let verbatim(body) = block(width: 100%, fill: luma(246), inset: 7pt, radius: 2pt, {
  set text(font: "DejaVu Sans Mono", size: 7.5pt)
  set par(justify: false)
  body
})

#set text(hyphenate: false) // a model's name or words should read as they were written
// In the references Pandoc curls only the opening quote, and Typst would open another after a "?".
#show <refs>: set smartquote(quotes: (single: ("’", "’")))
#show link: set text(fill: rgb("#00507d"))
#show ref: set text(fill: rgb("#00507d"))
#show heading: set block(above: 1.5em, below: 0.9em)
#show figure: set block(above: 1.5em, below: 1.5em)
#show figure.caption: it => block(sticky: it.position == top, width: 100%, {
  set text(size: 9pt)
  align(center, box(align(left, it))) // centred while it fits on one line
})

// A table that is longer than half a page may break across pages; its header repeats.
#show figure.where(kind: "quarto-float-tbl"): set block(breakable: true)
#show figure.where(kind: "quarto-float-tbl"): it => context block(
  width: 100%,
  breakable: measure(it, width: 17cm).height > 12cm,
  it,
)

#set table(inset: (x: 5pt, y: 3.6pt))
#show table: set par(justify: false, leading: 0.45em)
#show table.cell.where(y: 0): set text(weight: "bold")
// A wide table shrinks its type, down to a size that is still legible, before its cells wrap.
#show table: it => context {
  let natural = measure(text(size: 9pt, it)).width
  set text(size: calc.max(7.5pt, calc.min(9pt, 9pt * (16.2cm / natural))))
  block(stroke: (y: 0.8pt), it)
}
