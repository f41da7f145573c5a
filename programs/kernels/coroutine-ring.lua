-- Kernel: a token travels round a ring of coroutines; then a chain of coroutines sieves primes.
local size, ring = 503, {}
for id = 1, size do
  ring[id] = coroutine.create(function(token)
    local successor = id % size + 1
    while token > 0 do token = coroutine.yield(successor, token - 1) end
    return nil, id
  end)
end

local holder, token = 1, 8500000
while holder do
  local ok
  ok, holder, token = coroutine.resume(ring[holder], token)
  assert(ok, holder)
end
print(string.format("the token stops at %d", token))

local function numbers_up_to(limit)
  return coroutine.wrap(function()
    for n = 2, limit do coroutine.yield(n) end
  end)
end

local function without_multiples(source, prime)
  return coroutine.wrap(function()
    for n in source do
      if n % prime ~= 0 then coroutine.yield(n) end
    end
  end)
end

local limit, primes = 200000, 0
local source = numbers_up_to(limit)
for prime in function() return source() end do
  primes = primes + 1
  if prime * prime <= limit then source = without_multiples(source, prime) end
end
print(string.format("%d primes", primes))
