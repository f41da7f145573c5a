-- Library functions that have a form of their own on trace. Each gets hot on every kind of argument in turn, and then
-- meets all the others.

local numbers = { 7, -7, 0, 2.0, 3.75, -3.75, -0.0, 1e300, 2^53, -2^63, 1 / 0, 0 / 0, math.mininteger, 2147483647.0, "10", "x" }

local function show(ok, ...)
  local parts = table.pack(...)
  for i = 1, parts.n do
    local part = parts[i]
    parts[i] = part ~= part and "nan" or math.type(part) == "float" and ("%.13g."):format(part) or tostring(part)
  end
  return ok and table.concat(parts, " ") or "error"
end

local function check(expression, values)
  local sums = {}
  for first, warm in ipairs(values) do
    local run, sum = load("local x, y = ... return " .. expression), 0
    for _ = 1, 80 do pcall(run, warm, values[first % #values + 1]) end
    for _, x in ipairs(values) do
      for _, y in ipairs(values) do
        local text = show(pcall(run, x, y))
        for i = 1, #text do sum = (sum * 31 + text:byte(i)) % 1000003 end
      end
    end
    if sum ~= sums[1] then sums[#sums + 1] = sum end
  end
  print(expression, table.unpack(sums))
end

for expression in ([[
  math.fmod(x,y) math.fmod(x,3) math.modf(x) math.tointeger(x) math.ult(x,y) math.tan(x) math.asin(x/4) math.acos(x/4)
  math.atan(x) math.atan(x,y) math.deg(x) math.rad(x) math.log(x,y) math.log(x,2) (x+0.0)%y (x+0.0)%2147483647
  select(-2,x,y) select(-3,x,y) tonumber(x) tonumber("0x10")+x x==x~and~tostring(x)
]]):gmatch("%S+") do
  check((expression:gsub("~", " ")), numbers)
end

local texts = { "hello.lua", "a", "", ".lua", "lua", ("x"):rep(50) .. ".lua", 12.5, 2.0, 3, -1.0 }
for _, expression in ipairs {
  "string.sub(x, -4) == '.lua'", "string.sub(x, -3, -2)", "string.sub(x, -1)", "string.sub(x, 2)", "string.sub(x, y, y)",
  "string.sub(x, -2, 3)", "string.byte(x, y)", "string.char(y)", "math.random(y, y)", "tostring(x == y or x == 3 and nil)",
} do
  check(expression, texts)
end

local class = { [4] = "inherited" }
class.__index = class
local lists = {
  { 1, 2, 3 },
  setmetatable({ 1, 2, 3 }, class),
  setmetatable({ 1, 2, 3, nil, 5 }, class),
  setmetatable({ 1 }, { __index = setmetatable({ nil, "b" }, { __index = { nil, nil, "c" } }) }),
  setmetatable({ 1, 2 }, { __index = function(_, key) return key < 5 and -key or nil end }),
  setmetatable({ 1, 2, 3 }, { __len = function() return 2 end }),
  setmetatable({ 1, 2, 3 }, { __index = "text" }),
}
check("table.unpack(x, 1, 5)", lists)
check("table.unpack(x, 1, 3)", lists)
check("table.concat(x, ',', 1, 3)", lists)
check("(function() local all = '' for i, v in ipairs(x) do all = all .. i .. v end return all end)()", lists)

-- What numbers and strings turn into can be changed under hot code.
do
  local texts = {}
  for i = 1, 300 do
    if i == 200 then debug.setmetatable(0, { __tostring = function() return "number" end }) end
    if i == 250 then getmetatable("").__tostring = function() return "string" end end
    texts[i] = tostring(i) .. tostring("s")
  end
  debug.setmetatable(0, nil)
  getmetatable("").__tostring = nil
  print(texts[199], texts[200], texts[250])
end
