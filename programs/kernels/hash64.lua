-- Kernel: FNV-1a over a text, and an open-addressed set of full 64-bit keys. LuaJIT has no such integers.
local function fnv1a(text, hash)
  for i = 1, #text do hash = (hash ~ text:byte(i)) * 0x100000001B3 end
  return hash
end

local function scramble(x)
  x = (x ~ x >> 30) * 0xBF58476D1CE4E5B9
  x = (x ~ x >> 27) * 0x94D049BB133111EB
  return x ~ x >> 31
end

local text, hash = ("pack my box with five dozen liquor jugs "):rep(1000), 0xCBF29CE484222325
for _ = 1, 450 do hash = fnv1a(text, hash) end

local mask, slots, distinct, probes = (1 << 16) - 1, {}, 0, 0
for round = 1, 180 do
  for i = 1, mask + 1 do slots[i] = 0 end
  for i = 1, 50000 do
    local key = scramble(hash + round * (i % 40000)) | 1
    local at = key >> 48
    while slots[at + 1] ~= 0 and slots[at + 1] ~= key do
      at, probes = at + 1 & mask, probes + 1
    end
    if slots[at + 1] == 0 then slots[at + 1], distinct = key, distinct + 1 end
  end
end
print(string.format("%016x, %d distinct keys, %d extra probes", hash, distinct, probes))
