-- Errors: their wording, their positions, and message handlers.
local function fails(source) print(select(2, pcall(assert(load(source, "=chunk"))))) end

for source in ([[
local t = {} t.a.b = 1
local t = {} t:method()
return missing.field
local up return (function() return up() end)()
local s = "x" return s + 1
local t = {} return 1 + t
local t = {} return "a" .. t .. "b"
local n = 1.5 return n | 1
return "3" | 0
return 1 // 0
return 1 % 0
return {} < {}
return 1 < "2"
return #missing
return -setmetatable({}, {__name = "Point"})
return setmetatable({}, {__add = 1}) + 1
for i = 1, "x" do end
for i = 1, 2, 0 do end
for _ in 5 do end
local x <close> = 5
local t = {} t[nil] = 1
local t = {} setmetatable(t, {__index = t}) return t.x
local t = {f = setmetatable} t.f(1)
local t = {f = select} t:f()
error("plain", 0)
local function f() error("the caller's", 2) end f()
error(nil)
error("too high", 50)
coroutine.yield()
]]):gmatch("[^\n]+") do
  fails(source)
end

print(xpcall(error, function(message) return message .. "!", "dropped" end, "handled", 0))
print(xpcall(function(...) return ... end, error, 1, nil, 3))
print(pcall(xpcall, print))
print(pcall(pcall))
print(pcall(nil))

-- A handler that fails is given its own error.
print(xpcall(error, function(count) return count == 0 and "done" or error(count - 1) end, 5))
print((xpcall(error, error)))

-- The handler runs before anything is closed, and sees the frames of the error.
print(xpcall(function()
  local _ <close> = setmetatable({}, { __close = function(_, message) print("closing", message) end })
  local secret = "visible"
  error({})
end, function() return (select(2, debug.getlocal(3, 2))) end))
