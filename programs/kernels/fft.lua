-- Kernel: an in-place radix-2 fast Fourier transform, forwards and back.
local size = 16384
local cosines, sines = {}, {}
for i = 1, size / 2 do
  local angle = 2 * math.pi * (i - 1) / size
  cosines[i], sines[i] = math.cos(angle), math.sin(angle)
end

-- reversed[i] is the index whose bits are those of i in the opposite order (both counted from 1).
local reversed = {1}
while #reversed < size do
  local length = #reversed
  for i = 1, length do
    reversed[i] = 2 * reversed[i] - 1
    reversed[length + i] = reversed[i] + 1
  end
end

local function transform(re, im, sign)
  for i = 1, size do
    local j = reversed[i]
    if i < j then re[i], re[j], im[i], im[j] = re[j], re[i], im[j], im[i] end
  end
  local half = 1
  while half < size do
    local stride = math.floor(size / (2 * half))
    for start = 1, size, 2 * half do
      local twiddle = 1
      for low = start, start + half - 1 do
        local high, c, s = low + half, cosines[twiddle], sign * sines[twiddle]
        local x, y = re[high] * c - im[high] * s, re[high] * s + im[high] * c
        re[high], im[high] = re[low] - x, im[low] - y
        re[low], im[low] = re[low] + x, im[low] + y
        twiddle = twiddle + stride
      end
    end
    half = 2 * half
  end
end

local re, im, energy = {}, {}, 0.0
for i = 1, size do re[i], im[i] = i * i % 101 / 101, 0.0 end
for round = 1, 95 do
  transform(re, im, -1.0)
  energy = energy + re[round] ^ 2 + im[round] ^ 2
  transform(re, im, 1.0)
  for i = 1, size do re[i], im[i] = re[i] / size, im[i] / size end
end
print(string.format("energy %.2f, sample %.6f", energy, re[1000]))
