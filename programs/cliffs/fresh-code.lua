-- Cliff: thousands of loaded chunks, each run just long enough to look hot and then dropped.
local template = [[
  local n, sum, seen = ..., 0, {}
  for i = 1, n do
    if i %% %d == 0 then sum = sum + i * %d else sum = sum - %d end
    seen[i %% 8 + 1] = sum
  end
  return sum + seen[%d]
]]
local total = 0
for k = 1, 30000 do
  total = total + load(template:format(k % 5 + 2, k, k % 97, k % 8 + 1))(100 + k % 7 * 200)
end
print(string.format("%d", total))
