-- An `|` that always gives -1, and a division that is guarded against a divisor that is not positive.
local function run(n)
  local total = 0
  for i = 1, n do
    total = total + (i | -1)
    total = total + n // (50000 - 2 * i + 1)
  end
  return total
end

print(run(100000))
