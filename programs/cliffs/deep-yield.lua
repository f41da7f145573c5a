-- Cliff: coroutines yield from varying depths of recursion and through pcall, and are resumed in a random order.
local seed = 12
local function rnd(n) seed = seed * 16807 % 2147483647; return seed % n + 1 end
local function build(size)
  if size == 0 then return nil end
  local left = rnd(size) - 1
  return {value = rnd(100), left = build(left), right = build(size - 1 - left)}
end
local function walk(node)
  if not node then return end
  walk(node.left)
  coroutine.yield(node.value)
  if node.value % 8 == 0 then assert(pcall(walk, node.right)) else walk(node.right) end
end
local trees, walkers, total = {}, {}, 0
for i = 1, 50 do trees[i] = build(rnd(400)) end
for _ = 1, 1600000 do
  local i = rnd(50)
  walkers[i] = walkers[i] or coroutine.wrap(function() walk(trees[i]) end)
  local value = walkers[i]()
  if value then total = total + value else walkers[i] = nil end
end
print(string.format("%d", total))
