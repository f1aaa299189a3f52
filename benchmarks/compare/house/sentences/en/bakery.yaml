language: en
intents:
  OrderBread:
    data:
      - sentences:
          - "(order|bake|get me) {count} [{size}] [{finish}] {bread} [with {topping} [and {topping}]] [for {day} [(morning|evening)]]"
          - "<wish> {count} [{size}] {bread} [with {topping} [and {topping}]] [sliced (thin|thick)] [delivered (on|by) {day} [(morning|evening)]]"
expansion_rules:
  wish: "(i would like|may i have|we need)"
lists:
  count: { range: { from: 2, to: 500 } }
  size: { values: [small, medium, large, miniature, family size] }
  finish: { values: [toasted, glazed, floured, seeded, unsalted] }
  bread: { values: [baguettes, brioches, ciabattas, bagels, rye loaves, sourdough loaves, focaccias, pretzels, scones, croissants] }
  topping: { values: [poppy seeds, sesame, caraway, rosemary, thyme, olives, gruyere, currants, sea salt, pecans, cardamom] }
  day: { values: [monday, tuesday, wednesday, thursday, friday, saturday, sunday, tomorrow] }
