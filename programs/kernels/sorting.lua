-- Kernel: quicksort on floats, and merge sort on records with a comparison function.
local seed = 1
local function random()
  seed = seed * 16807 % 2147483647
  return seed / 2147483647
end

local function quicksort(list, low, high)
  while low < high do
    local pivot, left, right = list[math.floor((low + high) / 2)], low, high
    while left <= right do
      while list[left] < pivot do left = left + 1 end
      while list[right] > pivot do right = right - 1 end
      if left <= right then
        list[left], list[right] = list[right], list[left]
        left, right = left + 1, right - 1
      end
    end
    quicksort(list, low, right)
    low = left
  end
end

local function merge_sort(list, low, high, before)
  if low == high then return {list[low]} end
  local middle = math.floor((low + high) / 2)
  local left, right = merge_sort(list, low, middle, before), merge_sort(list, middle + 1, high, before)
  local merged, i, j = {}, 1, 1
  for k = 1, high - low + 1 do
    if right[j] and (not left[i] or before(right[j], left[i])) then
      merged[k], j = right[j], j + 1
    else
      merged[k], i = left[i], i + 1
    end
  end
  return merged
end

for _ = 1, 14 do
  local numbers, records = {}, {}
  for i = 1, 100000 do numbers[i] = random() end
  for i = 1, 30000 do records[i] = {id = i, age = math.floor(random() * 90), score = random()} end
  quicksort(numbers, 1, #numbers)
  records = merge_sort(records, 1, #records, function(a, b)
    if a.age ~= b.age then return a.age < b.age end
    return a.score > b.score
  end)
  print(string.format("medians: %.6f, record %d", numbers[50000], records[15000].id))
end
