#let (title, author) = (sys.inputs.title, sys.inputs.author)
#set document(title: title, author: author, date: datetime.today())
#set page(paper: "us-letter", margin: (x: 68pt, y: 72pt), numbering: "1")
#set text(font: ("Libertinus Serif", "DejaVu Sans"), size: 11pt)
#set par(justify: true)
#show math.equation: set text(size: 0.96em)

#set math.mat(row-gap: 0.5em, column-gap: 1em)

// What is too wide for the page is shrunk to fit, and paper.py is told where the print is tiny.
#let (cell, line-width) = (state("cell"), 476pt)
#let shrink(width, draw) = {
  let ratio = line-width / calc.max(width, line-width)
  if ratio < 0.6 [#metadata(cell.get())<tiny>]
  draw(ratio)
}

#show heading.where(level: 1): set text(size: 15pt)
#show heading.where(level: 1): set block(above: 2.4em, below: 1em)
#show heading.where(level: 2): set text(size: 12pt)
#show heading.where(level: 2): set block(above: 1.5em, below: 0.8em)

// A line of 100 characters of code fits. Longer lines wrap, even where they have no spaces.
#show raw.where(block: true): set text(size: 7.6pt)
#show raw.where(block: true): set par(justify: false)
#show regex("[^\s\u{200b}]{45,}"): word => word.text.clusters().join(sym.zws)
#show raw.where(block: true, lang: "python"): it => block(
  width: 100%, inset: 6pt, radius: 2pt, fill: luma(246),
  breakable: it.text.split("\n").len() > 16, it,
)

#set table(
  inset: (x: 0.6em, y: 0.4em),
  stroke: (_, y) => (top: if y == 0 { 0.7pt } else { 0pt }, bottom: 0.7pt),
)
#set table.hline(stroke: 0.4pt)
#show table: set text(size: 9.5pt)
#show table: set par(justify: false)
#show table: it => context shrink(
  calc.min(measure(it).width, it.columns.len() * 65pt), ratio => text(ratio * 1em, it),
)
#show figure.where(kind: table): it => layout(size => {
  set block(breakable: measure(it, width: size.width).height > 250pt)
  it
})

#let horizontalrule = line(length: 100%, stroke: 0.4pt)
#let boxed(body) = box(stroke: 0.5pt, inset: (x: 3pt), outset: (y: 4pt), math.equation(math.display(body.body)))
// A long equation runs on to further lines. Where it has no place to break, it is shrunk.
#let formula(equation, tag) = context {
  let number = if tag == "" { 0pt } else { 2 * measure(tag).width + 20pt }
  let (width, room) = (measure(equation).width, line-width - number)
  let numbered = math.equation.with(block: true, numbering: if tag != "" { _ => tag })
  if width <= room { return if equation.block { numbered(equation.body) } else { equation } }
  let lines = $display(equation.body)$
  let pieces = equation.body.at("children", default: (equation.body,))
  if (
    pieces.any(piece => measure($display(piece)$).width > room)
      or measure(lines, width: room).height < 1.2 * measure(lines).height
  ) {
    shrink(width + number, ratio => numbered(text(ratio * 1em, equation.body)))
  } else if equation.block {
    set text(top-edge: "bounds", bottom-edge: "bounds")
    numbered(box(width: room, par(justify: false, leading: 0.8em, lines)))
  } else { equation }
}
#let picture(body) = block(width: 100%, align(center, body))
#let caption(body) = block(inset: (x: 2em), above: 0.7em, breakable: false, text(9.5pt, body))
#let output(body) = block(inset: (left: 6pt, y: 2pt), stroke: (left: 0.8pt + luma(190)), body)

#let front = align(center)[
  #block(text(19pt, weight: "bold", title))
  #block(above: 1.4em, text(13pt, author))
  #block(above: 0.9em, datetime.today().display("[day padding:none] [month repr:long] [year]"))
]
