-- To-be-closed variables, on every way out of their scope.
local function resource(name, action)
  return setmetatable({}, { __close = function(_, error)
    print("close", name, error)
    if action then action() end
  end })
end

do
  local a <close>, b = resource("a"), 1
  local none <close> = false
  local c <close> = resource("c")
end
for round = 1, 3 do
  local r <close> = resource(round)
  if round == 1 then goto continue end
  do break end
  ::continue::
end
print((function(...)
  local r <close> = resource("return")
  return ...
end)(1, nil, 3))
for _ in next, { 1, 2 }, nil, resource("loop") do break end

print(pcall(function()
  local outer <close> = resource("outer")
  local inner <close> = resource("inner", function() error("second", 0) end)
  error("first", 0)
end))

-- Closing may yield, also while an error unwinds.
local task = coroutine.wrap(function()
  return pcall(function()
    local r <close> = resource("yielding", function() coroutine.yield("paused") end)
    error("failure", 0)
  end)
end)
print(task())
print(task())

local suspended = coroutine.create(function()
  local a <close> = resource("last")
  local b <close> = resource("failing", function() error("from close", 0) end)
  coroutine.yield()
end)
coroutine.resume(suspended)
print(coroutine.close(suspended))
print(coroutine.close(suspended), coroutine.status(suspended))

local function doomed()
  local r <close> = resource("doomed")
  error("died", 0)
end
local dead = coroutine.create(doomed)
print(coroutine.resume(dead))
print(coroutine.close(dead))
print(pcall(coroutine.wrap(doomed)))
