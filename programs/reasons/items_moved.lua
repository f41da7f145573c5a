-- Jobs are taken from the front of a long queue.
local queue, total = {}, 0
for i = 1, 40000 do queue[i] = i end
for i = 1, 40000 do
  total = total + table.remove(queue, 1)
  queue[#queue + 1] = i
end
print(total)
