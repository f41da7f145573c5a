-- A long list in which some items are nil, filled in order, with and without other keys beside it.
for _, names in ipairs{0, 5000} do
  local list, total = {}, 0
  for i = 1, names do list["k" .. i] = 1 end
  for i = 1, 200000 do list[i] = i % 3 > 0 and i or nil end
  for _, value in pairs(list) do total = total + value end
  print(total, list[199999], list[199998])
end
