-- Kernel: tables keyed by strings made at run time: substring frequencies, word pairs and grid coordinates.
local seed = 1
local function random(n)
  seed = seed * 16807 % 2147483647
  return seed % n + 1
end

local function summarise(name, counts)
  local distinct, best, most = 0, "", 0
  for key, count in pairs(counts) do
    distinct = distinct + 1
    if count > most or count == most and key < best then best, most = key, count end
  end
  print(string.format("%s: %d keys, %s %d times", name, distinct, best, most))
end

local letters, bases = {}, {"a", "c", "g", "t"}
for i = 1, 1300000 do letters[i] = bases[random(4)] end
local genome = table.concat(letters)
for length = 2, 8, 2 do
  local counts = {}
  for i = 1, #genome - length + 1 do
    local key = genome:sub(i, i + length - 1)
    counts[key] = (counts[key] or 0) + 1
  end
  summarise("length " .. length, counts)
end

local words, word_pairs = {}, {}
for i = 1, 200 do words[i] = genome:sub(10 * i, 10 * i + random(8)) end
for _ = 1, 2800000 do
  local key = words[random(200)] .. " " .. words[random(200)]
  word_pairs[key] = (word_pairs[key] or 0) + 1
end
summarise("pairs", word_pairs)

local visits, x, y = {}, 0, 0
for _ = 1, 1300000 do
  x, y = (x + random(3) - 2) % 150, (y + random(3) - 2) % 150
  local key = x .. "," .. y
  visits[key] = (visits[key] or 0) + 1
end
summarise("walk", visits)
