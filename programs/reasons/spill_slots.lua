-- Nested calls keep hundreds of values alive.
-- options: --jit-param inline_small=1000 --jit-param trace_length=8000
local function layer(inner)
  local names, values = {}, {}
  for i = 1, 190 do names[i], values[i] = "v" .. i, "x ~ " .. i * 7919 end
  local source = "local inner = ... return function(x) local %s = %s return inner(x * 3) + %s end"
  return load(source:format(table.concat(names, ","), table.concat(values, ","), table.concat(names, "+")))(inner)
end
local f = layer(layer(layer(layer(math.abs))))
local total = 0
for i = 1, 2000 do total = total + f(i) end
print(total)
