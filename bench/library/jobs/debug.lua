-- Looks at frames, locals and upvalues, builds tracebacks, and runs a loop under a line hook.
return function(size)
  local total, lines = 0, 0
  local function inspect(argument)
    local info = debug.getinfo(1, "Slnu")
    local name, value = debug.getlocal(1, 1)
    debug.setlocal(1, 1, value + 1)
    total = total + info.currentline + #info.name + #name + argument + #debug.getupvalue(inspect, 2)
  end
  local function traced(depth)
    if depth > 0 then return 1 + traced(depth - 1) end
    return debug.traceback("here"):find("stack traceback", 1, true)
  end
  for i = 1, 10000 * size do inspect(i) end
  for _ = 1, 300 * size do total = total + traced(4) end

  debug.sethook(function() lines = lines + 1 end, "l")
  for i = 1, 40000 * size do
    total = total + i % 3
  end
  debug.sethook()
  print(string.format("%d %d", total, lines))
end
