-- Keeps 10,000 * size coroutines suspended at once, and wakes each in turn while making garbage.
return function(size)
  local tasks, total = {}, 0
  for id = 1, 10000 * size do
    tasks[id] = coroutine.wrap(function(message)
      while true do message = coroutine.yield(message.round + id) end
    end)
  end
  for round = 1, 5 do
    for _, task in ipairs(tasks) do total = total + task({round = round}) end
  end
  print(string.format("%d", total))
end
