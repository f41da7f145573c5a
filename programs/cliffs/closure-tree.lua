-- Cliff: an expression compiled to a tree of closures; five prototypes call one another from everywhere.
local seed = 6
local function rnd(n) seed = seed * 16807 % 2147483647; return seed % n + 1 end
local function compile(depth)
  if depth == 0 then
    local n = rnd(4)
    if rnd(3) == 1 then return function() return n end end
    return function(variables) return variables[n] end
  end
  local kind, left, right = rnd(3), compile(depth - 1), compile(rnd(depth) - 1)
  if kind == 1 then return function(variables) return left(variables) + right(variables) end end
  if kind == 2 then return function(variables) return left(variables) * right(variables) % 1009 end end
  return function(variables)
    local value = left(variables)
    return value % 2 == 0 and value or right(variables)
  end
end
local expression, variables, total = compile(16), {0, 0, 0, 0}, 0
for i = 1, 150000 do
  variables[i % 4 + 1] = rnd(1000)
  total = total + expression(variables)
end
print(string.format("%d", total))
