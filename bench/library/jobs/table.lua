-- insert, remove, move, pack and unpack, on a list that grows and on short ones.
return function(size)
  local length, total = 2000 * size, 0
  for _ = 1, 40 do
    local list = {}
    for i = 1, length do table.insert(list, i) end
    for i = 1, 10 do
      table.insert(list, i, table.remove(list, 2 * i))
      table.move(list, 1, length - 1, 2)
    end
    local copy = table.move(list, 1, length, 1, {})
    total = total + select("#", table.unpack(copy))
    for i = 1, length - 3, 2 do total = total + table.pack(table.unpack(copy, i, i + 3))[2] end
    while #list > 0 do total = total + table.remove(list) end
  end
  print(string.format("%d", total))
end
