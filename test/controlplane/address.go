package controlplane

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
)

// These ports lie below the range from which the kernel serves outgoing
// connections, so none is taken while its server starts or restarts.
const (
	firstPort = 20000
	portCount = 12000
)

// claims keeps a UDP socket open on each port handed out. That tells other
// processes that the TCP port is spoken for, and ends when this process does.
var claims sync.Map

// FreeAddress returns a loopback address to listen on. No other caller, in this
// process or another, gets the same one while this process runs.
func FreeAddress() (netip.AddrPort, error) {
	var err error
	for range 100 {
		address := netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), firstPort+rand.N[uint16](portCount))
		if err = claim(address); err == nil {
			return address, nil
		}
	}
	return netip.AddrPort{}, fmt.Errorf("finding a free loopback port: %w", err)
}

func claim(address netip.AddrPort) error {
	socket, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(address))
	if err != nil {
		return err
	}
	claims.Store(address, socket)
	probe, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(address))
	if err != nil {
		return err
	}
	return probe.Close()
}
