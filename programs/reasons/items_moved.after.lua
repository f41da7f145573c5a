-- The queue keeps the index of its head.
local queue, head, total = {}, 1, 0
for i = 1, 40000 do queue[i] = i end
for i = 1, 40000 do
  total = total + queue[head]
  head = head + 1
  queue[#queue + 1] = i
end
print(total)
