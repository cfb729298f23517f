#let (title, author) = (sys.inputs.title, sys.inputs.author)
#set document(title: title, author: author, date: datetime.today())
#set page(paper: "us-letter", margin: (x: 68pt, y: 72pt), numbering: "1")
#set text(font: ("Libertinus Serif", "DejaVu Sans"), size: 11pt)
#set par(justify: true)
#set smartquote(enabled: false)
#show math.equation: set text(size: 0.96em)

#show heading.where(level: 1): set text(size: 15pt)
#show heading.where(level: 1): set block(above: 2.4em, below: 1em)
#show heading.where(level: 2): set text(size: 12pt)
#show heading.where(level: 2): set block(above: 1.5em, below: 0.8em)

// A line of 100 characters fits. Longer ones wrap, even where they have no spaces.
#show raw.where(block: true): set text(size: 7.6pt)
#show raw.where(block: true): set par(justify: false)
#show raw: it => {
  show regex("\S{60,}"): word => word.text.clusters().join(sym.zws)
  it
}
#show raw.where(block: true, lang: "python"): it => block(
  width: 100%, inset: 6pt, radius: 2pt, fill: luma(246),
  breakable: it.text.split("\n").len() > 16, it,
)

#set table(
  inset: (x: 6pt, y: 4pt),
  stroke: (_, y) => (top: if y == 0 { 0.7pt } else { 0pt }, bottom: 0.7pt),
)
#set table.hline(stroke: 0.4pt)
#show table: set text(size: 9.5pt)
#show table: set par(justify: false)
#show figure.where(kind: table): it => layout(size => {
  set block(breakable: measure(it, width: size.width).height > 250pt)
  it
})

#let horizontalrule = line(length: 100%, stroke: 0.4pt)
#let numbered(tag, equation) = math.equation(
  block: true, numbering: _ => "(" + tag + ")", equation.body,
)
#let picture(body) = block(width: 100%, align(center, body))
#let caption(body) = block(inset: (x: 2em), above: 0.7em, breakable: false, text(9.5pt, body))
#let output(body) = block(inset: (left: 6pt, y: 2pt), stroke: (left: 0.8pt + luma(190)), body)

#align(center)[
  #block(text(19pt, weight: "bold", title))
  #block(above: 1.4em, text(13pt, author))
  #block(above: 0.9em, datetime.today().display("[day padding:none] [month repr:long] [year]"))
]
