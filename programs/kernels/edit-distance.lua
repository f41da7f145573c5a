-- Kernel: dynamic programming over two rows: edit distance and longest common subsequence.
local seed = 1
local function random_text(length)
  local letters = {}
  for i = 1, length do
    seed = seed * 16807 % 2147483647
    letters[i] = string.char(97 + seed % 6)
  end
  return table.concat(letters)
end

local function edit_distance(a, b)
  local above, row = {}, {}
  for j = 0, #b do above[j] = j end
  for i = 1, #a do
    local letter = a:byte(i)
    row[0] = i
    for j = 1, #b do
      row[j] = math.min(above[j] + 1, row[j - 1] + 1, above[j - 1] + (letter == b:byte(j) and 0 or 1))
    end
    above, row = row, above
  end
  return above[#b]
end

local function common_length(a, b)
  local letters, above, row = {b:byte(1, -1)}, {}, {0}
  for j = 1, #b + 1 do above[j] = 0 end
  for i = 1, #a do
    local letter = a:byte(i)
    for j = 1, #letters do
      if letter == letters[j] then row[j + 1] = above[j] + 1
      elseif row[j] > above[j + 1] then row[j + 1] = row[j]
      else row[j + 1] = above[j + 1] end
    end
    above, row = row, above
  end
  return above[#b + 1]
end

for _, length in ipairs {500, 1000, 2000, 2800} do
  local a, b = random_text(length), random_text(length)
  print(string.format("length %d: distance %d, common %d", length, edit_distance(a, b), common_length(a, b)))
end
