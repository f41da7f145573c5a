-- Creates short-lived coroutines, and switches to and from a lasting one.
return function(size)
  local function twice(a, b) return coroutine.yield(a + b) * 2 end
  local counter, total = coroutine.wrap(function()
    for i = 1, math.huge do coroutine.yield(i) end
  end), 0
  for i = 1, 25000 * size do
    local thread = coroutine.create(twice)
    while coroutine.status(thread) == "suspended" do total = total + select(2, coroutine.resume(thread, i, 1)) end
    for _ = 1, 6 do total = total + counter() end
  end
  print(string.format("%d", total))
end
