-- How the cost of an operation grows with the live data. Usage: offramp --jit-stats=gc bench/heap.lua RECORDS
-- Each operation reads a recent record and makes garbage. One in ten also replaces the oldest record.
local count, operations = tonumber(arg[1]), 30000000

local function record(id) return {id = id, name = "n" .. id, pair = {id, id + 1}} end

local live = {}
for id = 1, count do live[id] = record(id) end

local started, newest, last = os.clock(), count, nil
for operation = 1, operations do
  if operation % 10 == 0 then
    newest = newest % count + 1
    live[newest] = record(count + operation)
  else
    last = {live[newest].id, operation}
  end
end
local nanoseconds = (os.clock() - started) / operations * 1e9
collectgarbage()
print(string.format("%.0f MiB live, %.1f ns an operation", collectgarbage("count") / 1024, nanoseconds), last[2])
