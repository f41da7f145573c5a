-- The basic library: conversions, raw access, iteration and argument errors.
local function try(...) print(pcall(...)) end

print(type(nil), type(true), type(1.5), type(""), type({}), type(print), type(pcall), type(coroutine.create(print)))
print(tonumber(" 0x10 "), tonumber("1e2"), tonumber("1e"), tonumber(""), tonumber(nil), tonumber("1\0"))
print(tonumber("  -ff ", 16), tonumber("+z", 36), tonumber("8", 8), tonumber("-", 10), tonumber("1 1", 2))
try(tonumber, "1", 37)
try(tonumber, 1, 10)
try(tonumber)
try(type)

print(select("#"), select("#", nil, nil), select(2, "a", "b", "c"))
print(select(-2, "a", "b", "c"))
print(select(9, "a"))
try(select, 0, "a")
try(select, -2, "a")

print(tostring(setmetatable({}, { __tostring = function() return "described" end })))
print((tostring(setmetatable({}, { __name = "Point" })):gsub("0x%x+", "ADDRESS")))
try(tostring, setmetatable({}, { __tostring = function() return {} end }))

local guarded = setmetatable({}, { __metatable = "private", __index = error, __newindex = error, __len = error })
print(getmetatable(guarded), rawget(guarded, 1), rawlen(rawset(guarded, 1, "x")), rawequal(guarded, guarded))
try(setmetatable, guarded, nil)
try(setmetatable, {})
try(rawset, {}, nil, 1)
try(rawset, {}, 0 / 0, 1)
try(rawlen, 1)
try(next, {}, "absent")

local holed = {}
holed[1], holed[2] = "a", nil
for index = 3, 5 do holed[index] = index end
print(table.unpack(holed))

-- A metatable written as a literal is each object's own, whenever it is asked for.
local class = { kind = "class" }
local first, second = setmetatable({}, { __index = class }), setmetatable({}, { __index = class })
getmetatable(first).__index = { kind = "changed" }
print(first.kind, second.kind, getmetatable(first) == getmetatable(second), getmetatable(second) == getmetatable(second))

for index, value in ipairs(setmetatable({ 1 }, { __index = function(_, key) return key < 4 and -key or nil end })) do
  print(index, value)
end
local lazy = setmetatable({}, { __pairs = function() return ipairs(coroutine.yield("needs a list")) end })
local walk = coroutine.wrap(function() for index, value in pairs(lazy) do print(index, value) end end)
print(walk())
walk({ "a", "b" })
print(select("#", pairs(setmetatable({}, { __pairs = function() return 1, 2, 3, 4 end }))), pairs({}) == next)

print(assert(1, 2, 3))
try(assert, nil)
try(assert, false, 42)
try(assert)

-- A limit that is not a number lies below every integer.
for step = -1, 1, 2 do
  local trips = 0
  for _ = 3, 0 / 0, step do
    trips = trips + 1
    if trips == 3 then break end
  end
  print(step, trips, os.date("!*t\0", 86400).day)
end
