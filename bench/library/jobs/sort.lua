-- table.sort on numbers and strings, with and without a comparator; random, ordered and mostly equal.
return function(size)
  local length, seed = 8000 * size, 1
  local numbers, names, few, records = {}, {}, {}, {}
  for i = 1, length do
    seed = seed * 16807 % 2147483647
    numbers[i], names[i], few[i], records[i] = seed, "name" .. seed, seed % 4, {key = seed / 3}
  end
  table.sort(numbers)
  table.sort(numbers)
  table.sort(numbers, function(a, b) return a > b end)
  table.sort(names)
  table.sort(few)
  table.sort(records, function(a, b) return a.key < b.key end)
  print(string.format("%d %s %d %.2f", numbers[1000], names[1000], few[length], records[1000].key))
end
