-- table.concat copies strings in blocks, which may be longer than the strings are.
for _, length in ipairs {0, 1, 39, 40, 41, 300} do
  for count = 1, 4 do
    local items, separator, expected = {}, ("-"):rep(length // 2), ""
    for index = 1, count do
      items[index] = tostring(index):rep(length)
      expected = expected .. (index > 1 and separator or "") .. items[index]
    end
    assert(table.concat(items, separator) == expected)
  end
end
print(table.concat({"a", "b", "c"}, ", ", 2, 3), table.concat({"a", 1, "c"}, "", 1, 3))
