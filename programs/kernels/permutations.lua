-- Kernel: visits every permutation in lexicographic order, and counts its pancake flips.
local function reverse(list, low, high)
  while low < high do
    list[low], list[high] = list[high], list[low]
    low, high = low + 1, high - 1
  end
end

local function advance(list, size)
  local pivot = size - 1
  while pivot > 0 and list[pivot] > list[pivot + 1] do pivot = pivot - 1 end
  if pivot == 0 then return false end
  local successor = size
  while list[successor] < list[pivot] do successor = successor - 1 end
  list[pivot], list[successor] = list[successor], list[pivot]
  reverse(list, pivot + 1, size)
  return true
end

local function survey(size)
  local list, stack, most, total = {}, {}, 0, 0
  for i = 1, size do list[i] = i end
  repeat
    for i = 1, size do stack[i] = list[i] end
    local flips = 0
    while stack[1] ~= 1 do
      reverse(stack, 1, stack[1])
      flips = flips + 1
    end
    if flips > most then most = flips end
    total = total + flips
  until not advance(list, size)
  return most, total
end

for _ = 1, 5 do print(string.format("most %d, total %d", survey(9))) end

-- Permutes by recursion instead, and counts the orders that leave nothing in its place.
local function derangements(list, size)
  if size == 0 then return 1 end
  local found = 0
  for i = 1, size do
    list[i], list[size] = list[size], list[i]
    if list[size] ~= size then found = found + derangements(list, size - 1) end
    list[i], list[size] = list[size], list[i]
  end
  return found
end
print(string.format("%d derangements", derangements({1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, 10)))
