-- string.format with each kind of conversion, and floats turned into text.
return function(size)
  local format, long, total = string.format, ('a "quoted" line\n'):rep(500 * size), 0
  for i = 1, 15000 * size do
    total = total + #format("%d items at %5d, %08x %c", i, i % 977, i, 65 + i % 26) + #format("%s: %-12s|", "key", i)
    total = total + #format("%.2f %g %e", i / 7, i / 3, i * 1.1) + #tostring(i + 0.3)
  end
  for _ = 1, 20 do total = total + #format("%q and %s", long, long) end
  print(format("%d", total))
end
