-- Running into a limit is an error that can be caught, after which everything still works.
local function stops(name, pattern, ...)
  local ok, message = pcall(...)
  print(name, ok, tostring(message):find(pattern) ~= nil)
end

local function recurse() return 1 + recurse() end
local function variadic(...) return 1 + variadic(1, 2, 3) end
local function nest() return coroutine.wrap(nest)() end
local endless = setmetatable({}, {
  __index = function(self, key) return self[key] + 1 end,
  __tostring = function(self) return tostring(self) .. "" end,
  __concat = function(self) return self .. "" .. "" end,
})
local function protect() return assert(pcall(protect)) end
local function substitute() return (("x"):gsub(".", substitute)) end
local function order() table.sort({ 1, 2 }, order) end

for _ = 1, 2 do
  stops("functions", "stack overflow", recurse)
  stops("varargs", "stack overflow", variadic)
  stops("in a coroutine", "stack overflow", coroutine.wrap(recurse))
  stops("coroutines", "stack overflow", nest)
  stops("__index", "stack overflow", function() return endless.x end)
  stops("__concat", "stack overflow", function() return endless .. "" end)
  stops("__tostring", "stack overflow", tostring, endless)
  stops("pcall", "stack overflow", protect)
  stops("gsub", "stack overflow", substitute)
  stops("sort", "stack overflow", order)
  print(xpcall(recurse, function() return "handled" end))
  print(xpcall(recurse, recurse))
  print((xpcall(protect, protect)))
end

stops("brackets", "overflow", assert, load("return " .. ("("):rep(100000) .. "1" .. (")"):rep(100000)))
stops("unpack", "too many results", table.unpack, {}, 1, 1e8)
stops("rep", "too large", string.rep, "x", 1 << 50)
stops("binary chunk", "truncated", assert, load(string.dump(recurse):sub(1, -2)))

local list
for _ = 1, 1000000 do list = { next = list } end
collectgarbage()
local length = 0
while list do length, list = length + 1, list.next end
print(length)
