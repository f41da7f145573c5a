-- Cliff: varying keys are read and written through chains of one to eight scopes, some of them function proxies.
local seed, names, scopes, reads = 10, {}, {}, 0
local function rnd(n) seed = seed * 16807 % 2147483647; return seed % n + 1 end
local root = {}
for i = 1, 24 do names[i] = "name" .. i; root[names[i]] = i end
local function nest(parent)
  if rnd(3) > 1 then return setmetatable({[names[rnd(24)]] = 0}, {__index = parent, __newindex = parent}) end
  return setmetatable({}, {
    __index = function(_, key) reads = reads + 1; return parent[key] end,
    __newindex = function(_, key, value) parent[key] = value % 1000 end,
  })
end
for i = 1, 200 do
  scopes[i] = root
  for _ = 1, rnd(8) do scopes[i] = nest(scopes[i]) end
end
local total = 0
for i = 1, 2000000 do
  local scope = scopes[i % 200 + 1]
  local value = scope[names[rnd(24)]]
  scope[names[i % 24 + 1]] = value + i % 5
  total = total + value
end
print(string.format("%d %d", total, reads))
