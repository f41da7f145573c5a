-- A long list in which some items are nil, filled in order, with and without other keys beside it.
for _, names in ipairs{0, 5000} do
  local list, total = {}, 0
  for i = 1, names do list["k" .. i] = 1 end
  for i = 1, 200000 do list[i] = i % 3 > 0 and i or nil end
  for _, value in pairs(list) do total = total + value end
  print(total, list[199999], list[199998])
end

-- A long set of numbers moves between the hash and the array as it fills and empties.
for stride = 2, 7 do
  local set, sum, count = {}, 0, 0
  for i = stride, 30000, stride do set[i] = i end
  for i = 1, 29000 do set[i] = nil end
  for i = 30001, 34000 do set[i] = i end
  for key, value in pairs(set) do sum, count = sum + key + value, count + 1 end
  print(sum, count, set[#set] ~= nil or #set == 0, set[#set + 1])
end
