# The placebo arm's irrelevant details. They match the persona sentence in number and, roughly, in
# length. A design with fewer axes takes the first ones only.
details:
  - wording: writing on a {}
    values: [Monday, Tuesday, Wednesday, Thursday, Friday]
  - wording: likes {}
    values: [blue, green, red, yellow, orange, purple]
  - wording: in {}
    values: [January, March, May, July, September, November]
  - wording: "{} outside"
    values: [cloudy, sunny, windy]
  - wording: drinks {}
    values: [tea, water]
  - wording: eats {}
    values: [apples, pears, plums, grapes, peaches]
  - wording: "{} notebook"
    values: [lined, plain, squared]
  - wording: door faces {}
    values: [north, south, east, west]
  - wording: sitting by a {}
    values: [window, lamp, shelf, wall]
  - wording: favourite letter {}
    values: [B, D, G, K, M, P, R, S, T]
