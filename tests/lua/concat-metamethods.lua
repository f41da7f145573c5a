-- `__concat` among more than two operands, and closing a captured variable, in hot loops.
local calls = 0
local function show(value) return type(value) == "table" and "<" .. value.name .. ">" or value end
local class = {}
function class.__concat(left, right)
  calls = calls + 1
  if calls % 37 == 0 then return setmetatable({name = "r"}, class) end
  return calls % 41 == 0 and calls or show(left) .. show(right)
end
function class.__close() calls = calls + 1 end
local a, b = setmetatable({name = "a"}, class), setmetatable({name = "b"}, class)
local length, last = 0, nil
for i = 1, 600 do
  local guard <close> = i % 5 > 0 and a or nil
  local function peek() return guard end
  local all = {"x" .. a .. i, a .. i .. "y" .. 1.5, i .. "x" .. "y" .. a, a .. b .. "z" .. a .. i .. i, i .. (peek() or b) .. b}
  for index, text in ipairs(all) do all[index] = show(text) end
  last = table.concat(all, " ")
  length = length + #last
end
print(calls, length, last)
