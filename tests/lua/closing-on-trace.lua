-- Hot code that opens and closes variables, starts and finishes coroutines, and swaps a type's metatable.
local closed, failures = 0, 0
local resource = {__close = function(self, error) closed = closed + self.weight + (error and 1000 or 0) end}
local function use(i)
  local first <close> = setmetatable({weight = 1}, resource)
  local second <close> = i % 3 == 0 and setmetatable({weight = 10}, resource) or nil
  if i % 97 == 0 then error("failed") end
  for _ in next, {1, 2}, nil, setmetatable({weight = 100}, resource) do
    if i % 2 == 0 then break end
  end
  return i
end
for i = 1, 2000 do failures = failures + (pcall(use, i) and 0 or 1) end
print(closed, failures)

local total, bodies = 0, {
  function(a, b) return coroutine.yield(a + b) * 2 end,
  function(...) return select("#", ...), ... end,
  function(a) return math.abs(-a) end,
  function(a) if a % 50 == 0 then error("late") end end,
  math.max,
}
for i = 1, 3000 do
  local thread = coroutine.create(bodies[i < 500 and 1 or i % #bodies + 1])
  repeat
    local ok, first, second = coroutine.resume(thread, i, 3)
    total = total + (ok and (first or 7) + (second or 0) or 1000000)
  until coroutine.status(thread) == "dead"
  assert(not coroutine.resume(thread))
end
print(total)

local strings, found = getmetatable(""), 0
for round = 1, 20 do
  debug.setmetatable("", round % 2 == 0 and strings or nil)
  for _ = 1, 200 do found = found + (pcall(function() return ("x"):len() end) and 1 or 0) end
end
print(found)
