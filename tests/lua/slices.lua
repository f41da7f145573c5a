-- Short stretches of a string, compared and kept in hot loops, up to and past its ends.
local text = ("a--b==c\0~=--[[x]]"):rep(20)
local counts, kept = {0, 0, 0, 0, 0}, {}
local function count(index, holds) if holds then counts[index] = counts[index] + 1 end end
for _ = 1, 3 do
  for i = -5, #text + 5 do
    count(1, text:sub(i, i + 1) == "--")
    count(2, "--[[" == text:sub(i, i + 3))
    count(3, text:sub(i + 1, i + 2) ~= "c\0")
    count(4, text:sub(i, i + 2) == "]]")
    count(5, text:sub(i, i + 8) == "--b==c\0~=")
    local slice = text:sub(i, i + 2)
    if slice == "==c" or i % 50 == 0 then kept[slice] = (kept[slice] or 0) + 1 end
  end
end
print(table.concat(counts, " "), kept["==c"], kept[""])

-- One trip reads what the last one stored, unless another name for the table has changed it since.
local function smooth(row, other)
  for i = 2, #row - 1 do
    row[i] = (row[i - 1] + row[i + 1]) % 1000
    other[i] = other[i] + 1
    i = i + 1
  end
end
local first, second = {}, {}
for i = 1, 300 do first[i], second[i] = i, -i end
for round = 1, 6 do smooth(first, round > 4 and first or second) end
print(first[150], first[299], second[299])

-- A loop at the very start of a `for` that assigns to the variable.
local total = 0
for i = 1, 200 do
  while i % 7 ~= 0 do i = i + 1 end
  total = total + i
end
print(total)
