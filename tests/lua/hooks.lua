-- Hooks: which events they are told of, and in what order.
local function events(mask, source)
  local seen, chunk = {}, assert(load(source))
  debug.sethook(function(event, line)
    local info = debug.getinfo(2, "nS")
    if info.source == source or info.what == "C" then seen[#seen + 1] = line or event .. ":" .. tostring(info.name) end
  end, mask)
  chunk()
  debug.sethook()
  print(table.concat(seen, " "))
end

events("l", "local n = 0\nwhile n < 2 do\n  n = n + 1\nend\nreturn n")
events("l", "for i = 1, 2 do local _ = i end\nfor _ in ipairs({1}) do\n  type(1)\nend")
events("l", "local function f()\n  return 1\nend\nlocal x = f() + f()\nif x > 5 then\n  x = 0\nelse\n  x = 1\nend")
events("cr", "local function f() return type(1) end local function g() return f() end g()")
events("cr", "pcall(error) pcall(type, 1) for _ in pairs({1}) do end")
events("cr", "local _ = setmetatable({}, {__index = function() end}).x coroutine.wrap(type)(1)")

-- A count hook can stop an endless loop, again and again, and does not fire in the message handler.
for _ = 1, 2 do
  print(xpcall(function()
    debug.sethook(function() error("out of time", 0) end, "", 1000)
    while true do end
  end, function(message)
    for _ = 1, 5000 do end
    return message
  end))
  debug.sethook()
end

-- Each coroutine has its own hook.
local lines = 0
local function counter() lines = lines + 1 end
local thread = coroutine.create(function()
  coroutine.yield()
  return 1
end)
debug.sethook(thread, counter, "l", 0)
coroutine.resume(thread)
coroutine.resume(thread)
print(lines, debug.gethook(thread) == counter, debug.gethook(), select(2, debug.gethook(thread)))

-- A hook sees the values that a call passes and returns.
local function swap(a, b) return b, a end
debug.sethook(function(event)
  local info = debug.getinfo(2, "fr")
  if info.func == swap then print(event, info.ntransfer, (select(2, debug.getlocal(2, info.ftransfer)))) end
end, "cr")
swap("x", "y")
debug.sethook()

-- A hook that is set inside a hot loop takes effect at once.
lines = 0
for round = 1, 10000 do
  if round == 9998 then debug.sethook(counter, "l") end
end
debug.sethook()
print(lines)
