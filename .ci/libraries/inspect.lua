-- Has inspect draw tables with shared parts, cycles, metatables and odd keys.
local inspect = require "inspect"

local nodes = {}
for i = 1, 200 do
  local node = {i, i / 4, "tab\t" .. string.char(i % 128), ["not a name"] = i % 3 == 0, [i + 0.5] = print}
  nodes[i] = setmetatable(node, i % 4 == 0 and {__index = nodes[i // 2]} or nil)
  node.parent, node.itself = nodes[i // 3], node
  print(inspect(node, {depth = 1 + i % 4}))
end
print(inspect(nodes[60], {process = function(item) return math.type(item) == "integer" and -item or item end}))
