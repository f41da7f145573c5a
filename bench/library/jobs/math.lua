-- The math library. Random numbers are drawn but kept out of the result.
return function(size)
  local total, in_range = 0, 0
  for i = 1, 60000 * size do
    local x = i / 1000
    total = total + math.sin(x) + math.cos(x) + math.atan(x) + math.exp(-x) + math.log(x) + math.log(i, 2)
    total = total + math.floor(x) - math.ceil(x) + math.abs(3 - x) + math.fmod(i, 7) + math.modf(x)
    total = total + math.sqrt(x) + math.min(x, 5) - math.max(x, 5, i % 9)
    if math.random() < 1 and math.random(10) <= 10 then in_range = in_range + 1 end
  end
  print(string.format("%.0f %d", total, in_range))
end
