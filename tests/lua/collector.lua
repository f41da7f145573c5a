-- Finalizers, weak tables and the options of collectgarbage.
local function finalized(name, action)
  return setmetatable({}, { __gc = function(object)
    print("finalize", name)
    if action then action(object) end
  end })
end
local function drop(make) coroutine.wrap(make)() collectgarbage() end
local function count(t) local n = 0 for _ in pairs(t) do n = n + 1 end return n end

drop(function() local _ = { finalized("older"), finalized("failing", error), finalized("newer") } end)
drop(function()
  finalized("inspected", function() print(debug.getinfo(2).name, collectgarbage("count")) end)
end)

-- An object leaves weak values before its finalizer runs, and weak keys after.
local values, keys = setmetatable({}, { __mode = "v" }), setmetatable({}, { __mode = "k" })
drop(function()
  local object = finalized("weak", function(object) print(values.field, keys[object]) end)
  values.field, keys[object] = object, "still there"
  values[1], values[2], values.text = {}, 2, ("x"):rep(100)
end)
collectgarbage()
print(count(values), count(keys))

local head = {}
drop(function()
  local key = head
  for _ = 1, 100 do keys[key] = {} key = keys[key] end
end)
print(count(keys))
head = nil
collectgarbage()
print(count(keys))

-- Old objects keep the young ones that are stored in them, while allocation alone drives the collector.
local old, cell = { small = {}, big = {} }, nil
local function keep(value) cell = value end
for index = 1, 1000 do old.big[index] = false end
collectgarbage()
for round = 1, 100000 do
  old.small[round % 3], old.big[round % 1000 + 1] = { round }, { tostring(round) }
  keep({ round })
end
print(old.small[0][1], old.big[500][1], cell[1])
local done
setmetatable({}, { __gc = function() done = true end })
repeat local _ = {} until done

-- A finalizer that allocates much, and leaves another behind, does not keep the program from running.
local function relay()
  setmetatable({}, { __gc = function()
    if done then relay() end
    for _ = 1, 100000 do local _ = {} end
  end })
end
drop(relay)
done = false
collectgarbage()
collectgarbage()

local before = collectgarbage("count")
local text = ("x"):rep(1 << 22)
print(collectgarbage("count") - before > 2000)
text = nil
collectgarbage()
print(collectgarbage("count") - before < 100)

print(collectgarbage("stop"), collectgarbage("isrunning"), collectgarbage("restart"), collectgarbage("isrunning"))
collectgarbage("generational")
print(collectgarbage("incremental"), collectgarbage("incremental"))
print(collectgarbage("setpause", 160), collectgarbage("setpause", 200), collectgarbage("setstepmul", 100))
repeat until collectgarbage("step")
print(collectgarbage("step", 100000), collectgarbage("generational"))
print(pcall(collectgarbage, "everything"))

kept = finalized("at exit")

-- A class that only a weak metatable holds is forgotten by the caches too.
do
  local weak = setmetatable({}, { __mode = "v" })
  local object, others = setmetatable({}, weak), {}
  local function get() return object.x end
  local function set() weak.__index = { x = "first" } end
  collectgarbage()
  set()
  print(get())
  collectgarbage("step")
  for i = 1, 20000 do others[i % 5000 + 1] = { x = "wrong" } end
  print(get() == (weak.__index and "first"))
end

-- The stack of a coroutine that was once deep is given back, and it can go deep again.
do
  local function deep(depth) return depth > 0 and 1 + deep(depth - 1) or 0 end
  local tasks = {}
  collectgarbage()
  local before = collectgarbage("count")
  for i = 1, 10 do
    tasks[i] = coroutine.wrap(function() return deep(10000) + coroutine.yield() + deep(10000) end)
    tasks[i]()
  end
  collectgarbage()
  collectgarbage()
  print(collectgarbage("count") - before < 1000, tasks[1](1))
end

-- A chain of weak keys lives as long as its head, in whatever order it was made.
do
  local links, keys, count = setmetatable({}, { __mode = "k" }), {}, 0
  for i = 1, 1009 do keys[i] = {} end
  for i = 1, 1009 do links[keys[i * 373 % 1009 + 1]] = keys[i * 373 % 1009 + 2] end
  local head = keys[10]
  keys = nil
  collectgarbage()
  for _ in pairs(links) do count = count + 1 end
  print(count, links[head] ~= nil)
end
