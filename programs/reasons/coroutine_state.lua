-- Coroutines are resumed until they are dead.
local total = 0
for _ = 1, 100 do
  local worker = coroutine.create(function()
    for i = 1, 20 do coroutine.yield(i) end
  end)
  for _ = 1, 25 do
    local ok, value = coroutine.resume(worker)
    total = total + (ok and value or 0)
  end
end
print(total)
