-- A function calls itself from two places, with two kinds of table.
local function weigh(node, depth)
  local total = 0
  for _ = 1, 10 + depth do total = total + node.weight end
  if depth == 0 then return total end
  return total + weigh({ weight = 1 }, depth - 1) + weigh({ name = "right", weight = 2 }, depth - 1)
end
print(weigh({ weight = 1 }, 10))
