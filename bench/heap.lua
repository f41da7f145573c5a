-- How the cost of an operation grows with the live data. Usage: offramp --jit-stats=gc bench/heap.lua RECORDS
-- Each operation reads a recent record and makes garbage. One in ten also replaces the oldest record.
local count, operations = tonumber(arg[1]), 50000000

local function record(id) return {id = id, name = "n" .. id, pair = {id, id + 1}} end

local live = {}
for id = 1, count do live[id] = record(id) end

local newest, last = count, nil
local function work(first)
  for operation = first, first + operations - 1 do
    if operation % 10 == 0 then
      newest = newest % count + 1
      live[newest] = record(count + operation)
    else
      last = {live[newest].id, operation}
    end
  end
end

-- The first round grows the heap to its working size.
work(1)
local started = os.clock()
work(operations + 1)
local nanoseconds = (os.clock() - started) / operations * 1e9
collectgarbage()
print(string.format("%.0f MiB live, %.1f ns an operation", collectgarbage("count") / 1024, nanoseconds), last[2])
