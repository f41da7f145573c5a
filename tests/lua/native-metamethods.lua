-- Library functions that serve as metamethods, in hot loops.
local object = setmetatable({1, 2, 3}, {__index = rawequal, __newindex = rawset, __len = rawlen, __unm = type, __concat = rawequal, __mod = select})
local count, total, kinds = 0, 0, 0
for i = 1, 500 do
  object[i % 9 + 1] = nil
  object[i % 9 + 1] = i
  if object.missing == false then count = count + 1 end
  if -object == "table" and object .. object then kinds = kinds + 1 end
  total = total + #object + "10" * i + -"2" + (1 % object)[1]
end
print(count, total, kinds)

local other = setmetatable({}, {__add = function() return 1 end})
local function add(values)
  local sum = 0
  for i = 1, #values do sum = sum + ("1" + values[i]) end
  return sum
end
local values = {}
for i = 1, 300 do values[i] = tostring(i) end
print(add(values))
values[290] = other
print(add(values))
values[295] = "many"
print(pcall(add, values))

-- Endless recursion through a metamethod or an iterator.
local endless = setmetatable({}, {__index = function(self, key) return self[key + 1] + 1 end})
print(pcall(function() return endless[1] end))
local function iterator() for _ in iterator do end end
print(pcall(iterator))
