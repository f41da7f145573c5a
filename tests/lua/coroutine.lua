-- Coroutines: passing values, statuses, and what can and cannot be yielded across.
local main = coroutine.running()
local worker
worker = coroutine.create(function(...)
  print(coroutine.status(worker), coroutine.status(main), coroutine.isyieldable(), select(2, coroutine.running()))
  print(coroutine.resume(worker))
  print(pcall(coroutine.close, main))
  print(coroutine.yield(...))
  return "end", nil
end)
print(coroutine.status(worker), coroutine.isyieldable(), coroutine.isyieldable(worker))
print(coroutine.resume(worker, 1, nil, 3))
print(coroutine.resume(worker, "again"))
print(coroutine.status(worker), coroutine.resume(worker))

local function drive(body)
  local thread = coroutine.create(body)
  repeat
    print(coroutine.resume(thread, 10))
  until coroutine.status(thread) == "dead"
end

local pausing = setmetatable({}, { __index = coroutine.yield, __call = function() return coroutine.yield("call") end })
drive(function() return pausing() end)
drive(function() return select(2, pcall(pcall, coroutine.yield, "protected")) end)
drive(function() for value in function() return coroutine.yield("iterator") end do return value end end)
drive(function()
  local operand = setmetatable({}, { __concat = function() return coroutine.yield("concat") end })
  return "a" .. "b" .. operand .. "c"
end)
drive(function() return tostring(setmetatable({}, { __tostring = function() coroutine.yield() end })) end)
drive(function()
  pcall(tostring, setmetatable({}, { __tostring = error }))
  return coroutine.yield(coroutine.isyieldable())
end)
drive(print)

local many = coroutine.wrap(function(...) return select("#", coroutine.yield(...)) end)
print(many(many(table.unpack({}, 1, 5000))))
print(pcall(many))
print(pcall(coroutine.create))
print(pcall(coroutine.resume, {}))
