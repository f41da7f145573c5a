-- Kernel: Dijkstra's algorithm with a binary heap, on a random graph of records.
local Heap = {}
Heap.__index = Heap

function Heap:push(entry)
  local at = #self + 1
  while at > 1 do
    local parent = math.floor(at / 2)
    if self[parent].cost <= entry.cost then break end
    self[at], at = self[parent], parent
  end
  self[at] = entry
end

function Heap:pop()
  local top, last = self[1], table.remove(self)
  local size, at = #self, 1
  if size == 0 then return top end
  while 2 * at <= size do
    local child = 2 * at
    if child < size and self[child + 1].cost < self[child].cost then child = child + 1 end
    if last.cost <= self[child].cost then break end
    self[at], at = self[child], child
  end
  self[at] = last
  return top
end

local seed, nodes = 1, {}
local function random(n)
  seed = seed * 16807 % 2147483647
  return seed % n + 1
end
for i = 1, 10000 do nodes[i] = {edges = {}} end
for _, node in ipairs(nodes) do
  for i = 1, 2 + random(6) do node.edges[i] = {target = nodes[random(#nodes)], length = random(100)} end
end

local function total_distance(source)
  local best, queue, total = {[source] = 0}, setmetatable({}, Heap), 0
  queue:push {node = source, cost = 0}
  for entry in Heap.pop, queue do
    if entry.cost == best[entry.node] then
      total = total + entry.cost
      for _, edge in ipairs(entry.node.edges) do
        local cost, known = entry.cost + edge.length, best[edge.target]
        if not known or cost < known then
          best[edge.target] = cost
          queue:push {node = edge.target, cost = cost}
        end
      end
    end
  end
  return total
end

local total = 0
for i = 1, 45 do total = total + total_distance(nodes[i]) end
print(string.format("%d", total))
