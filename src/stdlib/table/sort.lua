-- table.sort with a comparison that may run Lua code: quicksort on the median of three. It makes the comparisons that
-- the reference makes, so ties end up where they do there. Ranges wait in a list, not in recursive calls, which
-- leaves the JIT nothing but loops.
local start, finish, fail = ...

local function ascending(a, b) return a < b end

return function(...)
  local high, barrier = start(...)
  if not high then return end
  local list, less = ...
  less = less or ascending
  -- `scatter` is 0 until a split comes out lopsided. It then moves the pivots of long ranges off the middle.
  local low, scatter, waiting, top = 1, 0, nil, 0
  while true do
    if low < high then
      local first, last = list[low], list[high]
      if less(last, first) then list[high], list[low] = first, last end
    end
    if high - low > 1 then
      local middle = (low + high) >> 1
      if scatter ~= 0 and high - low >= 100 then
        local quarter = (high - low) >> 2
        middle = low + quarter + scatter % (2 * quarter)
      end
      local item, first = list[middle], list[low]
      if less(item, first) then
        list[low], list[middle] = item, first
      else
        local last = list[high]
        if less(last, item) then list[high], list[middle] = item, last end
      end
      if high - low > 2 then
        local pivot, up, down = list[middle], low, high - 1
        list[down], list[middle] = pivot, list[down]
        while true do
          up = up + 1
          local large = list[up]
          while less(large, pivot) do
            if up == high - 1 then fail() end
            up = up + 1
            large = list[up]
          end
          down = down - 1
          local small = list[down]
          while less(pivot, small) do
            if down < up then fail() end
            down = down - 1
            small = list[down]
          end
          if down < up then
            list[up], list[high - 1] = pivot, large
            break
          end
          list[down], list[up] = large, small
        end
        -- The shorter side goes first, so few ranges ever wait.
        local later_low, later_high, later_scatter = low, up - 1, scatter
        if up - low < high - up then
          later_low, later_high, high = up + 1, high, up - 1
        else
          low = up + 1
        end
        if (later_high - later_low) >> 7 > high - low + 1 then
          later_scatter = (scatter + up) * 0x5851f42d4c957f2d >> 32 | 1
        end
        waiting = waiting or {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}
        waiting[top + 1] = later_low
        waiting[top + 2] = later_high
        waiting[top + 3] = later_scatter
        top = top + 3
      else
        high = low
      end
    elseif top > 0 then
      top = top - 3
      low, high, scatter = waiting[top + 1], waiting[top + 2], waiting[top + 3]
    else
      break
    end
  end
  finish(barrier)
end
