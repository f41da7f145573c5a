-- Cliff: 3,000 different branchy handlers are called at random, so much code is warm and none is hot.
local template = [[
  return function(state, x)
    if x %% %d == 0 then state.hits = state.hits + 1 else x = x + %d end
    for i = 1, x %% 3 do x = x + i * %d end
    if x %% 2 == 0 then state.even = state.even + x else state.odd = state.odd + x end
  end
]]
local handlers = {}
for k = 1, 3000 do handlers[k] = load(template:format(k % 4 + 2, k, k % 11))() end
local seed, state = 8, {hits = 0, even = 0, odd = 0}
for _ = 1, 2500000 do
  seed = seed * 16807 % 2147483647
  handlers[seed % 3000 + 1](state, seed % 1009)
end
print(string.format("%d %d %d", state.hits, state.even, state.odd))
