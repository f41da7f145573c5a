-- Among a dozen kinds of plain table, a proxy turns up.
local records = {}
for i = 1, 12 do records[i] = load("return { field" .. i .. " = true, size = 1 }")() end
local proxy = setmetatable({}, { __index = function() return 2 end })
local total = 0
for i = 1, 10000 do
  records[i == 9000 and 1 or 13] = proxy
  total = total + records[i % 12 + 1].size
end
print(total)
