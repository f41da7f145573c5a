-- table.concat over a long list and over many short ones, and the .. operator on short strings.
return function(size)
  local pieces, total = {}, 0
  for i = 1, 20000 * size do pieces[i] = i % 8 == 0 and i or "piece" .. i % 1000 end
  for _ = 1, 10 do
    total = total + #table.concat(pieces) + #table.concat(pieces, ", ")
    for i = 1, #pieces - 3, 4 do
      total = total + #table.concat(pieces, "/", i, i + 3) + #("<" .. pieces[i] .. ">" .. pieces[i + 1])
    end
  end
  print(string.format("%d", total))
end
